#include "relay.h"

bool relay_open(Relay *relay, const ENetAddress *server) {
    *relay = (Relay){.socket = enet_socket_create(ENET_SOCKET_TYPE_DATAGRAM),
                     .address = {.host = server->host},
                     .server = *server,
                     .random = 1};
    return relay->socket != ENET_SOCKET_NULL &&
           enet_socket_bind(relay->socket, &relay->address) == 0 &&
           enet_socket_get_address(relay->socket, &relay->address) == 0;
}

static void add(Count *count, int bytes) {
    count->packets++;
    count->bytes += (unsigned)bytes;
}

bool relay_forward(Relay *relay) {
    enet_uint8 data[ENET_PROTOCOL_MAXIMUM_MTU];
    ENetBuffer buffer = {.data = data, .dataLength = sizeof data};
    ENetAddress from;
    enet_uint32 ready = ENET_SOCKET_WAIT_RECEIVE;
    if (enet_socket_wait(relay->socket, &ready, 10000) != 0 || !ready) return false;
    const int bytes = enet_socket_receive(relay->socket, &from, &buffer, 1);
    if (bytes <= 0) return false;
    buffer.dataLength = (size_t)bytes;

    if (from.port != relay->server.port) {
        relay->client = from;
        add(&relay->from_client, bytes);
        return enet_socket_send(relay->socket, &relay->server, &buffer, 1) == bytes;
    }
    add(&relay->from_server, bytes);
    relay->random = relay->random * 1664525u + 1013904223u;
    const Fault fault = (relay->random >> 16) % 10 == 0 ? relay->fault : FAULT_NONE;
    const int copies = fault == FAULT_NONE ? 1 : fault == FAULT_LOSS ? 0 : 2;
    for (int copy = 0; copy < copies; copy++) {
        if (enet_socket_send(relay->socket, &relay->client, &buffer, 1) != bytes) return false;
        add(&relay->to_client, bytes);
    }
    return true;
}
