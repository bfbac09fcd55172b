/* The client file: carries the clients' lasting MQTT sessions (clients.h) over a restart, in
 * <data_dir>/mqtt-clients. That is when a client most likely has messages without a PUBACK.
 *
 * A thread of its own replaces the file about a second after a session has begun or ended, so no
 * event loop waits for it. No acknowledged message depends on it, so a failure is only logged. */
#pragma once

#include "source/mqtt/clients.h"

struct mqtt_client_file;

/* Loads the file into `clients`, which no connection has joined yet, and keeps it up to date from
 * then on. Returns NULL if a later release has written the file, which is then left alone. */
struct mqtt_client_file *mqtt_client_file_open(const char *data_dir, struct mqtt_clients *clients);
/* Writes it for the last time. Harmless for NULL. */
void mqtt_client_file_close(struct mqtt_client_file *file);
