stele_layer(stele_lsm DIRECTORY tabletserver/lsm USES stele_common PkgConfig::zstd ${SNAPPY_LIBRARY})
stele_layer(stele_row DIRECTORY tabletserver/row USES stele_lsm PkgConfig::re2)
stele_layer(stele_google DIRECTORY tabletserver/google USES stele_client)
