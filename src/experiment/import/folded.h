// What the reader and the writer of folded stacks agree on.
#pragma once

// Stands for a semicolon within a name, since the format has no escapes. It is the Greek question mark, which Unicode
// holds to be the same character, so other readers show the name as it was.
#define RK_FOLDED_SEMICOLON "\u037e"
