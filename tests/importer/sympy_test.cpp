#include "importer/interpreter/sympy.h"

#include <gtest/gtest.h>

#include "core/support/error.h"
#include "core/support/text.h"

namespace spanlight {
namespace {

SizeExpression evaluate(std::string_view text) {
  return evaluate_sympy(text, [](const std::string& symbol) {
    return symbol == "s0" ? SizeExpression{7, "x[0]"} : SizeExpression{std::nullopt, symbol};
  });
}

TEST(Sympy, EvaluatesBothSpellings) {
  EXPECT_EQ(evaluate("FloorDiv(Add(Symbol('s0', integer=True), Integer(-10)), Integer(2))").value, -2);
  EXPECT_EQ(evaluate("Max(Integer(1), Pow(Symbol('s0'), Integer(2)), Integer(3))").value, 49);
  EXPECT_EQ(evaluate("TruncToInt(Mul(Float('1.5', precision=53), ToFloat(Symbol('s0'))))").value, 10);
  EXPECT_EQ(evaluate("PythonMod(Integer(-1), Symbol('s0'))").value, 6);
  EXPECT_EQ(evaluate("((s0 - 1)//2) + 3*s0**2 - 1").value, 149);
}

TEST(Sympy, EvaluatesTheConditionsOfAGuardAsPythonDoes) {
  for (const char* holds :
       {"`s0` % 2 != 0", "not `s0` < 7", "-`s0` // 2 == -4", "1 + 2*3 == `s0` and `s0` >= 7",
        "`s0` > 9 or 2**3**2 == 512", "max(1, `s0` >> 1) == 3", "(`s0` & 3) == 3",
        "math.trunc(0.5*torch.sym_float(`s0`)) == 3", "(1 if `s0` > 7 else 2) == 2",
        "round(2.675, 2) == 2.67", "Ne(Mod(s0, 2), 0)", "`u0` > 1 or `s0` > 1"}) {
    EXPECT_EQ(evaluate(holds).value, 1) << holds;
    EXPECT_EQ(evaluate(cat("not (", holds, ')')).value, 0) << holds;
  }
  EXPECT_FALSE(evaluate("`u0` > 1 and `s0` > 1").value);
  EXPECT_EQ(evaluate("(((`s0` - 1) // 2) != (`s0` % 3))").text, "(x[0] - 1)//2 != x[0]%3");
}

TEST(Sympy, SpellsAnExpressionWithTheLabels) {
  EXPECT_EQ(evaluate("Mul(Integer(2), Add(Symbol('s0'), Integer(1)))").text, "2*(x[0] + 1)");
}

TEST(Sympy, HasNoValueForAnUnknownSymbolOrFunction) {
  EXPECT_FALSE(evaluate("Add(Symbol('u0'), Symbol('s0'))").value);
  EXPECT_FALSE(evaluate("Unheard(Symbol('s0'))").value);
}

TEST(Sympy, RefusesWhatItCannotRead) {
  for (const std::string& text : {std::string(), std::string("Add(s0"), std::string("s0 $ 2"),
                                  std::string("Max()"), std::string(5000, '(')}) {
    EXPECT_THROW(evaluate(text), Error) << text;
  }
}

}  // namespace
}  // namespace spanlight
