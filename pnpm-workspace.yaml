packages:
  - packages/*
  - apps/*

# None of these needs its install script: those with binaries ship them inside the package.
ignoredBuiltDependencies:
  - esbuild
  - onnxruntime-node
  - protobufjs
  - webgpu
