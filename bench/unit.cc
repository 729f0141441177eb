// A unit with much inlined code, of which bench/scaling links many copies. Each runs before `main`.
#include <cstdlib>
#include <map>
#include <regex>
#include <string>

__attribute__((constructor)) static void count_words()
{
    std::map<std::string, int> counts;
    for (int i = 0; i < 1000; i++) {
        std::string text = "word" + std::to_string(i) + " and other words";
        std::regex word("[a-z]+[0-9]*");
        for (std::sregex_iterator match(text.begin(), text.end(), word), end; match != end; ++match)
            counts[match->str()]++;
    }
    if (counts.empty())
        std::abort();
}
