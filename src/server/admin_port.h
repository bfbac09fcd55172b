/* <data_dir>/admin-port: where `seqd erase` finds a server whose listen.admin has port 0.
 *
 * The file has the port as text. The server keeps it locked while it runs, so that one left by a
 * crash sends no token to whatever has that port by then. */
#pragma once

#include "config/config.h"
#include "util/files.h"

/* A failure is logged, and the server goes on without the file. */
void admin_port_publish(struct file *file, const struct config *config, uint16_t port);
/* Harmless for a closed file. */
void admin_port_withdraw(struct file *file);

/* 0 if no running server has published one. */
bool admin_port_find(const struct config *config, uint16_t *port, struct error *error);
