/* A message, from its PUBLISH to its PUBACK.
 *
 * Its topic chooses the stream, and its payload goes to ingest as a JSON body. Every message is
 * submitted, even one with nothing to store, because the backend answers in order and PUBACKs must
 * be sent in order.
 *
 * MQTT has no way to say "send that again later". So a message that cannot be taken yet stays in
 * the input while the connection waits, and one that the backend refuses is kept and submitted
 * again. All later ones are refused with it (submission.h), so none overtakes another. */
#pragma once

#include "source/mqtt/peer.h"

/* Returns false if the packet is to stay in the input. Of a packet that is too large, `body` is
 * only the start. */
bool mqtt_take_publish(struct mqtt_peer *peer, unsigned flags, struct slice body,
                       bool is_too_large);

/* Submits the refused messages again if it can. Returns whether a new one may follow. */
bool mqtt_retry_refused(struct mqtt_peer *peer);
/* Before a peer is freed. */
void mqtt_drop_refused(struct mqtt_peer *peer);
