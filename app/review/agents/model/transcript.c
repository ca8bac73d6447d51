#include "app/review/agents/model/transcript.h"

#include <stdlib.h>

#include "base/text.h"
#include "base/thread.h"

#define TEXT_MAX_BYTES (2 * KIB)
#define STEPS_MAX_BYTES (256 * KIB)

struct transcript {
    pthread_mutex_t lock;
    json_t *entry;
    struct llm_usage usage;
    size_t step_bytes;
};

struct transcript *transcript_new(const char *name)
{
    struct transcript *transcript = xcalloc(1, sizeof *transcript);
    pthread_mutex_init(&transcript->lock, NULL);
    transcript->entry =
        json_pack("{so ss s[]}", "name", json_text(span_of(name)), "status", "skipped", "steps");
    return transcript;
}

void transcript_free(struct transcript *transcript)
{
    if (transcript == NULL)
        return;
    json_decref(transcript->entry);
    pthread_mutex_destroy(&transcript->lock);
    free(transcript);
}

static json_t *clipped(struct span text)
{
    AUTO_BUF kept = BUF_INIT(TEXT_MAX_BYTES);
    text_add_clipped(&kept, text, TEXT_MAX_BYTES);
    return json_text(buf_span(&kept));
}

static json_t *clipped_arguments(const json_t *arguments)
{
    json_t *copy = json_deep_copy(arguments);
    const char *key;
    json_t *value;
    json_object_foreach (copy, key, value) {
        if (json_string_length(value) > TEXT_MAX_BYTES)
            json_put(copy, key, clipped(json_span_at(copy, key)));
    }
    return copy;
}

void transcript_add_step(struct transcript *transcript, const char *tool, const json_t *arguments,
                         struct span result)
{
    AUTO_JSON step = json_pack("{ss so so}", "tool", tool, "arguments",
                               clipped_arguments(arguments), "result", clipped(result));
    size_t bytes = json_dumpb(step, NULL, 0, JSON_COMPACT);
    LOCKED(&transcript->lock);
    transcript->step_bytes += bytes;
    if (transcript->step_bytes <= STEPS_MAX_BYTES)
        json_push(transcript->entry, "steps", TAKE(step));
    else
        json_put_int(transcript->entry, "steps_left_out",
                     json_int_at(transcript->entry, "steps_left_out", 0) + 1);
}

void transcript_add_usage(struct transcript *transcript, const struct llm_usage *usage)
{
    LOCKED(&transcript->lock);
    llm_usage_add(&transcript->usage, usage);
}

void transcript_end(struct transcript *transcript, const struct error *failure)
{
    LOCKED(&transcript->lock);
    if (json_is_at(transcript->entry, "status", "failed"))
        return;
    json_put_str(transcript->entry, "status", failure == NULL ? "completed" : "failed");
    json_put_str(transcript->entry, "error", failure == NULL ? NULL : failure->message);
}

void transcript_report(struct transcript *transcript, json_t *report)
{
    LOCKED(&transcript->lock);
    json_put_int(transcript->entry, "input_tokens", transcript->usage.input_tokens);
    json_put_int(transcript->entry, "output_tokens", transcript->usage.output_tokens);
    json_push(report, "agents", json_incref(transcript->entry));
}
