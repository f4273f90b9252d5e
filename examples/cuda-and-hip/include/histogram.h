#pragma once

#include <array>
#include <string_view>

using Histogram = std::array<unsigned, 256>;

// Counts each byte of `text` on the GPU. Returns the runtime's error, or null.
const char* count_bytes(std::string_view text, Histogram& counts);
