#include "net/connection_request.h"

static struct connection_request *request_of(struct submission *submission)
{
    return CONTAINER_OF(submission, struct connection_request, ingest.submission);
}

static struct mailbox_message *message_of(struct submission *submission)
{
    return &request_of(submission)->message;
}

static void on_outcome(struct mailbox_message *message)
{
    struct connection_request *request = CONTAINER_OF(message, struct connection_request, message);
    struct connection *connection = request->connection;
    connection->in_flight--;
    connection->is_paused = false;
    request->answer(request);
    connection_resume(connection);
}

/* Runs on one of the backend's threads. */
static void on_done(struct submission *first)
{
    struct submission *last = first;
    for (; last->next; last = last->next)
        message_of(last)->next = message_of(last->next);
    mailbox_post_chain(first->done_context, message_of(first), message_of(last));
}

static void begin(struct connection_request *request, struct connection *connection,
                  void (*answer)(struct connection_request *request))
{
    request->connection = connection;
    request->answer = answer;
    request->message.handle = on_outcome;
    request->ingest.submission.done = on_done;
    request->ingest.submission.done_context = &connection->worker->mailbox;
    connection->in_flight++;
}

void connection_request_submit(struct connection_request *request, struct connection *connection,
                               void (*answer)(struct connection_request *request))
{
    begin(request, connection, answer);
    worker_submit(connection->worker, &request->ingest.submission);
}

void connection_request_read(struct connection_request *request, struct connection *connection,
                             void (*answer)(struct connection_request *request))
{
    struct intake *intake = connection->worker->intake;
    begin(request, connection, answer);
    intake->read(intake, &request->ingest.submission);
}

/* Pipelines keep to half of the budget. The rest is for connections that have nothing in flight and
 * so cannot wait, and for input that was read before a pause. */
bool connection_request_should_wait(const struct connection *connection, size_t message_bytes)
{
    const struct budget *budget = connection->reservation.budget;
    size_t used = atomic_load_explicit(&budget->used, memory_order_relaxed);
    return connection->in_flight > 0 && used + 2 * message_bytes > budget->limit / 2;
}

/* on_done() has posted the outcomes in the order of their chain. */
bool connection_request_is_followed(const struct connection_request *request)
{
    struct submission *next = request->ingest.submission.next;
    return next && request_of(next)->connection == request->connection;
}
