# Every library comes from the distribution; deploy/install-deps installs them.
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)

pkg_check_modules(protobuf_c REQUIRED IMPORTED_TARGET libprotobuf-c)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)
pkg_check_modules(re2 REQUIRED IMPORTED_TARGET re2)
find_library(GRPC_LIBRARY grpc REQUIRED)
find_library(GPR_LIBRARY gpr REQUIRED)
find_library(SNAPPY_LIBRARY snappy REQUIRED)
find_library(ZOOKEEPER_LIBRARY zookeeper_mt REQUIRED)
find_library(RADOS_LIBRARY rados)
find_program(PROTOC_C protoc-c REQUIRED)
