#pragma once

/// Does independent multiply-adds in the machine's widest registers, and returns how many.
double multiply_add();
