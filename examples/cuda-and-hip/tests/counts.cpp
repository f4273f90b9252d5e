#include <cstdio>
#include <string>

#include "histogram.h"

int main() {
    std::string text;
    Histogram expected{}, counts{};
    for (unsigned i = 0; i < 1000000; ++i) {
        const unsigned char byte = i * i >> 7;
        text.push_back(static_cast<char>(byte));
        ++expected[byte];
    }

    if (const char* error = count_bytes(text, counts)) {
        std::fprintf(stderr, "GPU error: %s\n", error);
        return 1;
    }
    std::puts(counts == expected ? "the counts are right" : "the counts are wrong");
    return counts != expected;
}
