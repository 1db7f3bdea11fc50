#include "cli/program.hpp"

int main(int count, char** words) { return saltus::cli::run_program(count, words); }
