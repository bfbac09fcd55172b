#include "codec/json_tokenizer.h"

#include <cstdio>
#include <cstdlib>

#include <simdjson.h>

struct tokenizer {
    std::unique_ptr<simdjson::internal::dom_parser_implementation> parser;
};

struct tokenizer *json_tokenizer_new(size_t capacity)
{
    const size_t depth = 1; /* only the second stage has a stack */
    auto *made = new (std::nothrow) tokenizer;
    if (!made || simdjson::get_active_implementation()->create_dom_parser_implementation(
                     capacity, depth, made->parser) != simdjson::SUCCESS) {
        std::fputs("seqd: cannot make a JSON tokenizer: out of memory\n", stderr);
        std::abort();
    }
    return made;
}

void json_tokenizer_free(struct tokenizer *tokenizer)
{
    delete tokenizer;
}

const char *json_tokenizer_run(struct tokenizer *tokenizer, const uint8_t *text, size_t size,
                               struct tokens *tokens)
{
    auto &parser = *tokenizer->parser;
    switch (parser.stage1(text, size, simdjson::stage1_mode::regular)) {
    case simdjson::SUCCESS:
        tokens->starts = parser.structural_indexes.get();
        tokens->count = parser.n_structural_indexes;
        return nullptr;
    case simdjson::UTF8_ERROR:
        return "the event is not valid UTF-8";
    case simdjson::UNCLOSED_STRING:
        return "a string has no closing quote";
    case simdjson::UNESCAPED_CHARS:
        return "a string holds a control character that is not escaped";
    default:
        return "the event is not JSON";
    }
}
