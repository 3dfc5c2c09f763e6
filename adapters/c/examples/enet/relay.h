// A bad network on loopback. It counts what crosses it, and knows nothing of tickscope.

#ifndef RELAY_H
#define RELAY_H

#include <enet/enet.h>
#include <stdbool.h>

typedef enum { FAULT_NONE, FAULT_LOSS, FAULT_DUPLICATION } Fault;

typedef struct {
    unsigned packets, bytes;
} Count;

typedef struct {
    ENetSocket socket;
    ENetAddress address, server, client;
    // It strikes one in ten datagrams on the way down.
    Fault fault;
    unsigned random;
    Count from_server, to_client, from_client;
} Relay;

bool relay_open(Relay *relay, const ENetAddress *server);
// Passes on the next datagram. Gives false if none comes in ten seconds.
bool relay_forward(Relay *relay);

#endif
