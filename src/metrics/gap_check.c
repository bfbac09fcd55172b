#include "metrics/gap_check.h"

#include <stdio.h>

#define SECOND_US UINT64_C(1000000)

/* Fewer breaks than this may be a few dropouts. */
#define BREAKS_MIN 10
/* Runs are short if their mean length is below half a window, and below this. A gateway may give a
 * whole packet one time, so steps at one place count as one, unless they could fill windows. */
#define SHORT_RUN_MAX 16
/* The sign must last this long, and `wait` more. Of `wait` only so much counts that the alert can
 * still fire within a minute. */
#define LASTING_US (3 * SECOND_US)
#define WAIT_MAX_US (25 * SECOND_US)
/* A verdict ends this long after the last break, as when the senders have stopped. */
#define STALE_US (900 * SECOND_US)
#define LOG_INTERVAL_US (600 * SECOND_US)

static double in_users_terms(struct gap_verdict verdict, double distance)
{
    return verdict.is_time ? distance / (double)SECOND_US : distance;
}

struct gap_verdict gap_verdict_of(const struct stream *stream, double least_break)
{
    if (!stream_has_window(stream) || !stream->order_by)
        return (struct gap_verdict){0};
    enum feature_type type = stream->order_by->type;
    const struct bound *gap = &stream->close.gap;
    struct gap_verdict verdict = {.is_time = type == FEATURE_TIMESTAMP};
    verdict.gap = in_users_terms(verdict, type == FEATURE_FLOAT ? gap->real : (double)gap->integer);
    verdict.distance = in_users_terms(verdict, least_break);
    return verdict;
}

struct distance_text {
    char text[32];
};

static struct distance_text format_distance(struct gap_verdict verdict, double distance)
{
    struct distance_text result;
    bool is_ms = verdict.is_time && distance < 1;
    snprintf(result.text, sizeof result.text, "%g%s", is_ms ? distance * 1000 : distance,
             is_ms             ? "ms"
             : verdict.is_time ? "s"
                               : "");
    return result;
}

void gap_verdict_describe(struct gap_verdict verdict, struct error *message)
{
    error_set(message,
              "close.gap is %s, but steps are %s or more apart, so their runs are too short to "
              "fill a window and go to _incomplete; raise close.gap to a few sampling intervals",
              format_distance(verdict, verdict.gap).text,
              format_distance(verdict, verdict.distance).text);
}

/* Sets the verdict, and starts on new figures. */
static void conclude(struct gap_check *check, double least_break)
{
    check->verdict.distance = in_users_terms(check->verdict, least_break);
    check->figures = (struct run_figures){0};
    check->suspected_us = check->judged_breaks = 0;
}

void gap_check_configure(struct gap_check *check, const struct stream *stream)
{
    struct gap_verdict fresh = gap_verdict_of(stream, 0);
    pthread_mutex_lock(&check->lock);
    if (fresh.gap != check->verdict.gap || fresh.is_time != check->verdict.is_time ||
        stream->window.steps != check->window.steps) {
        check->verdict = fresh;
        check->quiet_until_us = 0;
        conclude(check, 0);
    }
    check->window = stream->window;
    pthread_mutex_unlock(&check->lock);
}

void gap_check_add(struct gap_check *check, const struct run_figures *figures)
{
    pthread_mutex_lock(&check->lock);
    struct run_figures *sum = &check->figures;
    if (figures->breaks > 0 && (sum->breaks == 0 || figures->least_break < sum->least_break))
        sum->least_break = figures->least_break;
    sum->steps += figures->steps;
    sum->ties += figures->ties;
    sum->runs += figures->runs;
    sum->breaks += figures->breaks;
    pthread_mutex_unlock(&check->lock);
}

/* Returns whether it has just found the runs short. */
static bool judge(struct gap_check *check, uint64_t now_us)
{
    const struct run_figures *figures = &check->figures;
    if (figures->breaks > check->judged_breaks)
        check->last_break_us = now_us;
    check->judged_breaks = figures->breaks;
    if (now_us >= check->last_break_us + STALE_US)
        check->verdict.distance = 0;

    int64_t breaks = MIN((int64_t)figures->breaks, figures->runs);
    int64_t short_run = (int64_t)MIN(MAX(check->window.steps / 2, 2), SHORT_RUN_MAX);
    int64_t runs = MAX(breaks, BREAKS_MIN);
    if (figures->steps - figures->ties >= short_run * runs ||
        figures->steps >= (int64_t)check->window.steps * runs) {
        conclude(check, 0);
        return false;
    }
    if (breaks < BREAKS_MIN)
        check->suspected_us = 0;
    else if (check->suspected_us == 0)
        check->suspected_us = now_us;
    uint64_t lasting_us = LASTING_US + MIN(1000 * check->window.wait_ms, WAIT_MAX_US);
    if (check->suspected_us == 0 || now_us < check->suspected_us + lasting_us)
        return false;
    conclude(check, figures->least_break);
    return true;
}

bool gap_check_judge(struct gap_check *check, uint64_t now_us)
{
    pthread_mutex_lock(&check->lock);
    /* A single step fills a window of one, whatever the gap. */
    bool is_news =
        check->window.steps > 1 && judge(check, now_us) && now_us >= check->quiet_until_us;
    if (is_news)
        check->quiet_until_us = now_us + LOG_INTERVAL_US;
    pthread_mutex_unlock(&check->lock);
    return is_news;
}

struct gap_verdict gap_check_verdict(struct gap_check *check)
{
    pthread_mutex_lock(&check->lock);
    struct gap_verdict verdict = check->verdict;
    pthread_mutex_unlock(&check->lock);
    return verdict;
}
