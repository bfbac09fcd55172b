/* The sender: group commit to Kafka, on a thread of its own.
 *
 * It takes all that has been submitted, divides the events among the partitions (messages.h), and
 * answers when every in-sync replica has them. It sends in rounds of at most one message for each
 * partition, and a failure ends the group. So no message is ever stored after one that was not, and
 * a retry cannot land behind what followed it.
 *
 * After a failure it refuses events, and keeps trying to connect. Before any event under a new
 * config, it sends that config to every partition (node_settings.h). An entry that an older seqd
 * cannot read is sent only if every member of the group knows its version. */
#pragma once

#include "backend/kafka/shared.h"

/* Sets `kafka->sender`, even if its producer cannot be opened. */
bool sender_open(struct kafka *kafka, struct error *error);
/* Finds or creates the topic, starts the other threads, and sends the config to every partition.
 * ERROR_SYSTEM means that it may work later. */
bool sender_connect(struct sender *sender, struct error *error);
void sender_free(struct sender *sender);
/* The thread's function. Its argument is the sender. */
void *sender_run(void *argument);
