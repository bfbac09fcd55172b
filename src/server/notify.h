/* Tells systemd how the service is, as sd_notify(3) does. That is one datagram, so it is not worth
 * a library that no other system has. */
#pragma once

/* Does nothing unless NOTIFY_SOCKET is set. It never blocks. */
void notify_systemd(const char *state);
