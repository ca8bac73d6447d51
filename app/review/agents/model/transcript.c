#include "app/review/agents/model/transcript.h"

#include <stdlib.h>

#include "base/text.h"
#include "base/thread.h"

#define TEXT_MAX_BYTES (2 * KIB)
#define PARAGRAPHS_MAX_BYTES (16 * KIB)
#define STEPS_MAX_BYTES (256 * KIB)

struct transcript {
    pthread_mutex_t lock;
    struct agent_log log;
    size_t step_bytes;
};

struct transcript *transcript_new(const char *name)
{
    struct transcript *transcript = xcalloc(1, sizeof *transcript);
    pthread_mutex_init(&transcript->lock, NULL);
    transcript->log.name = xstrdup(name);
    return transcript;
}

void transcript_free(struct transcript *transcript)
{
    if (transcript == NULL)
        return;
    codec_release(&agent_log_shape, &transcript->log);
    pthread_mutex_destroy(&transcript->lock);
    free(transcript);
}

static char *clipped(struct span text)
{
    AUTO_BUF kept = BUF_INIT(TEXT_MAX_BYTES);
    text_add_clipped(&kept, text, TEXT_MAX_BYTES);
    return codec_text(buf_span(&kept));
}

static json_t *clipped_arguments(const json_t *arguments)
{
    json_t *copy = json_deep_copy(arguments);
    const char *key;
    json_t *value;
    json_object_foreach (copy, key, value) {
        if (json_string_length(value) <= TEXT_MAX_BYTES)
            continue;
        AUTO_FREE char *kept =
            clipped(span_bytes(json_string_value(value), json_string_length(value)));
        json_put_str(copy, key, kept);
    }
    return copy;
}

void transcript_add_step(struct transcript *transcript, const char *tool, const json_t *arguments,
                         struct span result)
{
    struct tool_log step = {xstrdup(tool), clipped_arguments(arguments), clipped(result)};
    AUTO_JSON encoded = codec_encode(&tool_log_shape, &step);
    LOCKED(&transcript->lock);
    transcript->step_bytes += json_dumpb(encoded, NULL, 0, JSON_COMPACT);
    if (transcript->step_bytes <= STEPS_MAX_BYTES) {
        *ARRAY_PUSH(transcript->log.steps, transcript->log.step_count) = step;
    } else {
        transcript->log.steps_left_out++;
        codec_release(&tool_log_shape, &step);
    }
}

void transcript_add_usage(struct transcript *transcript, const struct llm_usage *usage)
{
    LOCKED(&transcript->lock);
    transcript->log.input_tokens += usage->input_tokens;
    transcript->log.output_tokens += usage->output_tokens;
}

/* An agent has many conversations, and a failing model says the same in each. */
static void add_paragraph(char **kept, struct span text)
{
    AUTO_FREE char *paragraph = clipped(text);
    struct span before = span_of(*kept);
    if (text.len == 0 || before.len > PARAGRAPHS_MAX_BYTES || span_contains(before, paragraph))
        return;
    char *joined = *kept == NULL ? TAKE(paragraph) : xasprintf("%s\n\n%s", *kept, paragraph);
    free(*kept);
    *kept = joined;
}

void transcript_add_summary(struct transcript *transcript, struct span summary)
{
    LOCKED(&transcript->lock);
    add_paragraph(&transcript->log.summary, summary);
}

void transcript_add_words(struct transcript *transcript, struct span words)
{
    LOCKED(&transcript->lock);
    add_paragraph(&transcript->log.words, words);
}

void transcript_end(struct transcript *transcript, const struct error *failure)
{
    LOCKED(&transcript->lock);
    if (transcript->log.status == AGENT_FAILED)
        return;
    transcript->log.status = failure == NULL ? AGENT_COMPLETED : AGENT_FAILED;
    transcript->log.error = failure == NULL ? NULL : xstrdup(failure->message);
}

bool transcript_has_ended(struct transcript *transcript)
{
    LOCKED(&transcript->lock);
    return transcript->log.status != AGENT_SKIPPED;
}

void transcript_report(struct transcript *transcript, struct report *report)
{
    LOCKED(&transcript->lock);
    codec_copy(&agent_log_shape, &transcript->log, ARRAY_PUSH(report->agents, report->agent_count));
}
