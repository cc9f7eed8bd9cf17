#include "tabletserver/service/master_service.h"

#include "common/rpc/relay.h"
#include "stele/v1/admin.pb-c.h"

static void relay_reply(void *call, status *failure, bytes reply) {
  if (status_is(failure, STATUS_UNAVAILABLE)) failure = status_wrap(failure, "no master");
  rpc_relay_reply(call, failure, reply);
}

static void forward_to_master(void *context, rpc_call *call, bytes request) {
  master_service *service = context;
  char *address = node_master_address(service->home);
  if (!address) {
    rpc_finish(call, status_new(STATUS_UNAVAILABLE, "no master is running; start stele-master"));
    return;
  }
  rpc_start_for(service->calls, rpc_identity_of(call), address, rpc_method(call), request,
                rpc_deadline_us(call), relay_reply, call);
  free(address);
}

static void handle_held_files(void *home, rpc_call *call, bytes encoded) {
  arena pool = {0};
  string_list files = {0};
  Stele__V1__HeldFilesRequest *request = NULL;
  status *failure =
      message_unpack(&pool, &stele__v1__held_files_request__descriptor, encoded, &request);
  if (!failure) failure = node_list_held_files(home, request->server, &files);
  if (failure) {
    rpc_finish(call, failure);
  } else {
    Stele__V1__HeldFilesResponse response = STELE__V1__HELD_FILES_RESPONSE__INIT;
    response.names = files.items;
    response.n_names = files.count;
    rpc_reply(call, &response.base);
  }
  string_list_free(&files);
  arena_free(&pool);
}

void master_service_add(rpc_server *server, master_service *service) {
  rpc_server_add(server, HELD_FILES_METHOD, handle_held_files, service->home);
  for (size_t i = 0; i < stele__v1__admin__descriptor.n_methods; i++) {
    char *method = string_format(ADMIN_METHOD("%s"), stele__v1__admin__descriptor.methods[i].name);
    rpc_server_add(server, method, forward_to_master, service);
    free(method);
  }
}
