stele_layer(stele_common
  DIRECTORY common
  FOLDERS base model wire store lease rpc
  USES stele_proto PkgConfig::xxhash ${GRPC_LIBRARY} ${GPR_LIBRARY} ${ZOOKEEPER_LIBRARY}
       Threads::Threads m)
