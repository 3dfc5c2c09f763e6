/* A game on libenet that knows nothing of tickscope: 60 unreliable packets a second each way,
 * and a reliable event with each of the server's.
 *
 *     enet server PORT UPDATES    serves one client on loopback, and ends after so many updates
 *     enet client PORT UPDATES    prints "playing" once it is, "ending" two seconds before the end,
 *                                 and at the end the updates that it missed
 */
#include <enet/enet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { TICK_MS = 16, PLAYING_AFTER = 30, ENDING_BEFORE = 125, PATIENCE_MS = 20000, GOODBYE_MS = 500 };
enum { UPDATES, EVENTS };

int main(int count, char **words) {
    if (count != 4 || enet_initialize() != 0) return 2;
    const int is_server = strcmp(words[1], "server") == 0;
    const enet_uint32 updates = (enet_uint32)atoi(words[3]);
    ENetAddress address = {.port = (enet_uint16)atoi(words[2])};
    enet_address_set_host_ip(&address, "127.0.0.1");
    ENetHost *host = enet_host_create(is_server ? &address : NULL, 1, 2, 0, 0);
    if (!host || (!is_server && !enet_host_connect(host, &address, 2, 0))) return 2;

    ENetPeer *peer = NULL;
    int is_ending = 0;
    enet_uint32 sent = 0, received = 0, first = 0, newest = 0;
    enet_uint32 heard_at = enet_time_get(), due = heard_at;
    while (is_server ? sent < updates : newest < updates) {
        const enet_uint32 now = enet_time_get();
        /* The server's last updates may be lost. */
        const int is_nearly_over = !is_server && newest + PLAYING_AFTER > updates;
        if (now - heard_at > (is_nearly_over ? GOODBYE_MS : PATIENCE_MS)) {
            if (is_nearly_over) break;
            return 1;
        }
        ENetEvent event;
        if (enet_host_service(host, &event, due > now ? due - now : 0) < 0) return 1;
        if (event.type == ENET_EVENT_TYPE_CONNECT) {
            peer = event.peer;
            /* On a busy machine ENet would discard updates itself, and the client count them as lost. */
            enet_peer_throttle_configure(peer, ENET_PEER_PACKET_THROTTLE_INTERVAL, 2, 0);
        } else if (event.type == ENET_EVENT_TYPE_RECEIVE && event.channelID == EVENTS) {
            enet_packet_destroy(event.packet);
        } else if (event.type == ENET_EVENT_TYPE_RECEIVE) {
            memcpy(&newest, event.packet->data, sizeof newest);
            enet_packet_destroy(event.packet);
            heard_at = now;
            if (++received == 1) first = newest;
            if (received == PLAYING_AFTER && !is_server) puts("playing"), fflush(stdout);
            if (!is_server && !is_ending && newest + ENDING_BEFORE > updates) {
                is_ending = 1;
                puts("ending"), fflush(stdout);
            }
        }
        if (now < due) continue;
        due = now + TICK_MS;
        if (!peer) continue;
        enet_uint32 state[32] = {++sent};
        const size_t bytes = is_server ? 64 + sent * 7 % 64 : 16;
        enet_peer_send(peer, UPDATES, enet_packet_create(state, bytes, 0));
        if (is_server) enet_peer_send(peer, EVENTS, enet_packet_create(state, 8, ENET_PACKET_FLAG_RELIABLE));
        enet_host_flush(host);
    }
    if (!is_server) printf("%u\n", newest - first + 1 - received);
    return 0;
}
