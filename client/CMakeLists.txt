stele_layer(stele_client DIRECTORY client FOLDERS core USES stele_common)
