// Copies its input to a file, and that to its output.
#include <fstream>
#include <iostream>
#include <string>

int main()
{
    std::ofstream copy("copy");
    for (std::string line; std::getline(std::cin, line);)
        copy << line << '\n';
    copy << std::string(50000, 'x') << std::flush;
    std::cout << std::ifstream("copy").rdbuf() << "the end";
}
