stele_layer(stele_common
  DIRECTORY common
  FOLDERS base model wire store store/directory store/journal lease rpc access daemon
  USES stele_proto PkgConfig::xxhash ${GRPC_LIBRARY} ${GPR_LIBRARY} ${ZOOKEEPER_LIBRARY}
       PkgConfig::crypto Threads::Threads m)

stele_layer(stele_http
  DIRECTORY common/http
  USES stele_common PkgConfig::microhttpd PkgConfig::jansson)

stele_layer(stele_any_store DIRECTORY common/store/any USES stele_common)
if(RADOS_LIBRARY)
  stele_layer(stele_rados_store DIRECTORY common/store/rados USES stele_common ${RADOS_LIBRARY})
  target_link_libraries(stele_any_store PUBLIC stele_rados_store)
  target_compile_definitions(stele_any_store PRIVATE STELE_HAS_RADOS)
endif()

# Only for programs that hold an engine; libstele leaves its users' allocator alone.
stele_layer(stele_heap DIRECTORY common/heap)
if(STELE_SANITIZE)
  target_compile_definitions(stele_heap PRIVATE STELE_SANITIZED)
else()
  pkg_check_modules(jemalloc REQUIRED IMPORTED_TARGET jemalloc)
  target_link_libraries(stele_heap PUBLIC PkgConfig::jemalloc)
endif()
