/* Addresses of listeners: 127.0.0.1:8470, [::1]:8470, localhost:8470 or off.
 *
 * Other host names are refused, so that reading a config never waits for DNS and a listener cannot
 * leave loopback unless the file says so. */
#pragma once

#include "config/config.h"
#include "config/keys.h"

/* The field is a struct address. */
bool read_address(struct setting setting, struct error *error);

/* Whether the two could not be listened on at once. */
bool address_overlaps(const struct address *a, const struct address *b);
