packages:
  - packages/*
  - apps/*

# These ship their binaries inside the package, so none needs its install script.
ignoredBuiltDependencies:
  - esbuild
  - onnxruntime-node
  - webgpu
