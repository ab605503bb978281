packages:
  - packages/*
  - apps/*

# Both ship their binaries inside the package, so neither needs its install script.
ignoredBuiltDependencies:
  - esbuild
  - webgpu
