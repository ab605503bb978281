packages:
  - packages/*
  - apps/*

# None of these needs its install script: those with binaries ship them inside the package.
ignoredBuiltDependencies:
  - esbuild
  - onnxruntime-node
  - protobufjs
  - sharp
  - webgpu

# In the benchmark, Transformers.js runs on the same ONNX Runtime as the other rows, and no second copy is installed.
overrides:
  "@huggingface/transformers>onnxruntime-node": 1.31.1
  "@huggingface/transformers>onnxruntime-web": 1.30.0
