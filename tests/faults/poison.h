// Puts text that would command a terminal into experiments.
#pragma once

// It sets the title, and has DEL, CSI, a change of direction, a byte that is no UTF-8, and a return before a Z.
#define POISON "\033]0;x\a\177\302\233\342\200\256\377\rZ"

// Appends POISON to every text in a log, except "main" and those that say what it holds. The checksums are made anew.
void poison_log(const char *path);

// Fails the test if `text` has any control character but line ends. `what` is for the message.
void assert_harmless(const char *text, const char *what);
