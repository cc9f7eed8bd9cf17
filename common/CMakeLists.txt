stele_layer(stele_common
  DIRECTORY common
  FOLDERS base model wire store store/directory store/journal lease rpc daemon
  USES stele_proto PkgConfig::xxhash ${GRPC_LIBRARY} ${GPR_LIBRARY} ${ZOOKEEPER_LIBRARY}
       Threads::Threads m)

stele_layer(stele_any_store DIRECTORY common/store/any USES stele_common)
