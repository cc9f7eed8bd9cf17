// Works out who is calling over TLS. Private to this folder.
#pragma once

#include "common/rpc/credentials.h"

#include <grpc/grpc.h>

// The last two are the values of the call's headers. A token counts before a certificate.
rpc_identity peer_identify(grpc_call *call, bytes authorization, bytes vouched_for);
