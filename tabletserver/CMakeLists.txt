stele_layer(stele_lsm DIRECTORY tabletserver/lsm USES stele_common PkgConfig::zstd ${SNAPPY_LIBRARY})
stele_layer(stele_row DIRECTORY tabletserver/row USES stele_lsm PkgConfig::re2)
stele_layer(stele_google DIRECTORY tabletserver/google USES stele_client)
stele_layer(stele_tabletserver
  DIRECTORY tabletserver
  FOLDERS . log tablet cluster service
  USES stele_row stele_google)

add_executable(stele-tabletserver main.c)
target_link_libraries(stele-tabletserver PRIVATE stele_heap stele_tabletserver stele_any_store stele_http)
