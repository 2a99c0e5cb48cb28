#include "gpucore/files/numbers.h"

#include <gmock/gmock.h>

#include "tests/support/signals.h"

namespace cudadsp::test::numbers_test {
namespace {

using testing::HasSubstr;

Signal load(const std::string& contents) { return readNumberList(TemporaryFile(contents).path()); }

TEST(NumberList, EveryUsualFormGivesTheSameNumbers) {
  for (const char* form : {
           "0 0.5 -1",
           "0\n5e-1\n-1.0\n",
           "\uFEFF# Hann\r\n0,0.5,-1\r\n",
           "0;0,5;-1",
           "0,0\n0,5\n-1,0",
           "0\n0.5\n-1\n",
           "Taps, low-pass\nOrder 2\n0\n0,5\n-1",
           "% FIR\nNumerator:\n0\n0.5\n-1",
           ",0\n0,0.0\n1,0.5\n2,-1.0\n",
           "\t0\n0\t0.0\n1\t0.5\n2\t-1.0\n",
           "0\n0.0\n0.5\n-1.0\n",
           "n,tap\n1,0\n2,0.5\n3,-1\n",
           ",0\n,0.5\n,-1\n",
           "[ 0.   0.5\n -1. ]",
           "h = [0; 0.5; -1];",
           "tensor([0.0, 0.5, -1.0], dtype=torch.float64)",
           "[[0], [0.5], [-1]]",
           R"({"rate": 48000, "gains": [0, 0.5, -1]})",
       }) {
    EXPECT_EQ(errorOf([&] { EXPECT_EQ(load(form), Signal({0, 0.5, -1})) << form; }), "") << form;
  }
}

TEST(NumberList, CommasBetweenWholeNumbersSeparateThem) {
  EXPECT_EQ(parseNumberList("taps", "1,1"), Signal({1, 1}));
  EXPECT_EQ(parseNumberList("taps", "0,1,2,3"), Signal({0, 1, 2, 3}));
  EXPECT_EQ(parseNumberList("taps", "1, 2, 1"), Signal({1, 2, 1}));
  EXPECT_EQ(load("[1,5]"), Signal({1, 5}));
  EXPECT_EQ(load(",0\n0,1\n1,2\n"), Signal({1, 2}));
}

TEST(NumberList, PandasNameForAColumnIsNoValue) {
  EXPECT_EQ(load("0\n0.25\n1.0\n1e-05\n"), Signal({0.25, 1, 1e-5}));
  EXPECT_EQ(load("0\n0.25\n0.25\n0\n"), Signal({0, 0.25, 0.25, 0}));
  EXPECT_EQ(load("tap\n0\n0.25\n"), Signal({0, 0.25}));
}

TEST(NumberList, NoValueIsDroppedOrGuessed) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"0\n0.25\n1e-05\n", "line 1: \"0\" may be the first value or the header"},
      {"0,5", "line 1: \"0,5\" may be one number or two"},
      {"500\n1,250\n", "line 2: the comma in \"1,250\" may be a decimal mark or group thousands"},
      {"0,5\n0.25\n", "one row or one column"},
      {"Hz gain\n0 0.5\n1 0.25", "line 2: one of 2 rows has 2 numbers"},
      {"tap\n\"\"\n0.5", "line 2"},
      {"tap\n#N/A\n0.5", "line 2: \"#N/A\" is not a number"},
      {"tap\nabout 0.3\n0.5", "line 2: \"about\" is not a number"},
      {"tap\n\uFF10\uFF0E\uFF13\n0.5", "line 2"},
      {"0.3x\n0.5", "line 1: \"0.3x\" is not a number"},
      {"FF00\n1234", "line 1: \"FF00\" is not a number"},
      {"null\n0.5", "line 1: \"null\" is not a number"},
      {"50%\n25%", "line 1: \"50%\" is not a number"},
      {"0.5\n1.#INF", "line 2"},
      {"1.0e-03 *\n0.5", "line 1: \"*\" is not a number"},
      {"[0.1 0.2 ... 0.2 0.1]", "were cut"},
      {"(0.5+1j) (0.5-1j)", "is not a number"},
  };
  for (const auto& entry : cases) {
    EXPECT_THAT(errorOf([&] { load(entry.first); }), HasSubstr(entry.second)) << entry.first;
  }
  EXPECT_EQ(errorOf([] { parseNumberList("gains", "1 inf"); }),
            "gains=\"1 inf\": \"inf\" is not a finite number in float64");
}

void expectAllRead(std::initializer_list<std::string> forms, const Signal& expected) {
  for (const std::string& form : forms) {
    EXPECT_EQ(errorOf([&] { EXPECT_EQ(load(form), expected) << form; }), "") << form;
  }
}

void expectAllRefused(std::initializer_list<std::string> forms, const std::string& cause) {
  for (const std::string& form : forms) {
    EXPECT_THAT(errorOf([&] { load(form); }), HasSubstr(cause)) << form;
  }
}

TEST(NumberList, AValueBehindALabelIsKept) {
  expectAllRead({"h = 0.25,\n0.5,\n0.125", "Taps: 0.25\n0.5\n0.125", "coeffs 0.25 0.5 0.125",
                 "fs = 8000\nw=0,25\n0,5\n0,125", "gains;0,25;0,5;0,125"},
                {0.25, 0.5, 0.125});
  expectAllRead({"b = 1,\n2,\n1"}, {1, 2, 1});
  expectAllRefused({"x = 0.25,\n0.5", "the first tap is 0.25\n0.5", "h[0] = 0.25\n0.5",
                    "first 10\n20\n10", "taps: 2\n0.5\n0.25", "0.25 is the first\n0.5"},
                   "may be a title or hold a value");
}

TEST(NumberList, ATitleMayHoldNumbersThatItExplains) {
  expectAllRead(
      {"Cutoff: 0.3\nfs = 48000\n0.25\n0.5", "100 Hz low-pass, 2 taps\n0.25\n0.5",
       "Saved on 8 Jan 2025 11:32:39\n0.25\n0.5", "Made on March 8, 2025\n0.25\n0.5",
       "Bessel, Wn = [0.1 0.3]\n0.25\n0.5", "x = 0.3\nh = [0.25 0.5]", "# Take 2\n0.25\n0.5"},
      {0.25, 0.5});
}

TEST(NumberList, AHeaderMayNumberItsColumns) {
  expectAllRead({"tap 1,tap 2\n0.25,0.5", "tap 1;tap 2\n0,25;0,5", "Column 1\n0.25\n0.5",
                 "n\tfilter 3\n0\t0.25\n1\t0.5", "Unnamed: 0,h\n0,0.25\n1,0.5"},
                {0.25, 0.5});
}

TEST(NumberList, ANumberAmongWordsIsNotDropped) {
  for (const std::string title :
       {"Take 2", "first tap 1", "Coefficients (2)", "the first is 1, then", "it starts with 0.25.",
        "float h0 = 0.25f", "the first is '1'", "fs = 8000, 0.25", "saved here on 8 Jan 2025 1"}) {
    expectAllRefused({"Low-pass\n" + title + "\n0.5\n0.25", "Low-pass\n" + title + "\n0,5\n0,25"},
                     "line 2: \"" + title + "\" may be a title or hold a value: put # before");
  }
}

TEST(NumberList, AnEmptyFieldShiftsNothing) {
  expectAllRefused(
      {",0.5,0.25", ";0,5;0,25", "\t0.5\t0.25", "1\t0.5\t\t0.25", "[,0.5,0.25]", "taps,,0.5,0.25"},
      "line 1: a field is empty");
  expectAllRefused({"n,tap\n0,\n1,\n2,\n", "Hz;gain\n100;\n200;\n", ",0\n0,\n1,\n", "n,tap\n0\n1\n",
                    "tap,n\n,0\n,1\n"},
                   "is empty");
}

TEST(NumberList, ASpreadsheetsHeaderShowsWhatIsMissing) {
  expectAllRefused({"h0,h1,h2\n0.25,0.5,"}, "line 2: the field under \"h2\" is empty");
  expectAllRefused({"n\n0\n1\n2"}, "the only column is an index");
  expectAllRead({"tap\n1\n2\n3", "Ramp\n\"\"\ntap\n1\n2\n3"}, {1, 2, 3});
}

TEST(NumberList, CHeadersRead) {
  const std::string top = "/*\r\n * Filter Length : 3\r\n * 100% \"FIR\r\n */\n#include \"t.h\"\n";
  expectAllRead({top + "const int BL = 3;\nconst real32_T B[3] = {0.25f, 0.5F, 1.f};",
                 top + "const int BL = 3;\nconst real64_T B[3] = {\n  0.25,/* b1 */0.5,\n 1\n};",
                 "#ifndef H\nstatic const float h[] =\n{\n2.5e-1f, .5f, 1\n};\n#endif"},
                {0.25, 0.5, 1});
  expectAllRead({top + "const int BL = 3;\nconst int16_T B[3] = {\n -12, 3519,\n 7\n};"},
                {-12, 3519, 7});
  expectAllRefused({top + "const float B[2] = {0.25f, O.5f};"}, "line 6");
  expectAllRefused({"const float gain = 2;\nconst float B[2] = {1, 1};"}, "may be a factor");
}

TEST(NumberList, CoeFilesReadInTheirRadix) {
  expectAllRead({"; XILINX\nRadix = 10;\nCoefficient_width = 16;\nCoefData = 16,\n-2,\n16;",
                 "radix=16;\ncoefdata=\n0010,\nfffe,\n0010;\n; end\n",
                 "; radix = 10;\nRadix = 16; hex\nCoefficient_Width = 18;\nCoefData = 10,3FFFE,10;",
                 "radix=2; coefdata=010000 111110\n010000;",
                 "memory_initialization_radix=16;\nmemory_initialization_vector=10,FE,10;"},
                {16, -2, 16});
  expectAllRefused({"radix=16;\ncoefdata=00010,3FFFE;", "radix=2;\ncoefdata=1010,10100;"}, "sign");
  expectAllRefused({"radix=8;\ncoefdata=1;"}, "line 1: the radix must be");
  expectAllRefused(
      {"radix=2;\ncoefdata=01,\n12;", "radix=10;\ncoefdata=1;\n2;", "radix=10;\ncoefdata=1,\n,2;"},
      "line 3");
  expectAllRefused({"% Coefficient Format: Hexadecimal\nNumerator:\n1000\n2000",
                    "% Coefficient Format: Binary\nNumerator:\n1100\n1000", "0010\n0020"},
                   "hexadecimal or binary");
}

TEST(NumberList, RewAndGnuRadioHeadersAreNoTaps) {
  const std::string title = "* Impulse Response data saved by REW V5.20\n* Dated: 1 Jan 2022\n";
  const std::string values = "0.01 // Peak value\n1 // Peak index\n3 // Response length\n2E-5\n";
  const std::string design = "restype,fir\r\nfs,320000.\r\ngain,2.0\r\nntaps,3\r\n";
  expectAllRead({title + values + "* Data start\n0.25\n1.0\n0.25\n", design + "taps,0.25,1.0,0.25",
                 design + "taps,np.float64(0.25),np.float64(1.0),np.float64(0.25)"},
                {0.25, 1, 0.25});
  expectAllRefused({title + values + "0.25\n1.0\n0.25", values + "0.25"}, "* Data start");
  expectAllRefused({title + values + "* Data start\n0.25\n0.5"}, "not the length in its header");
  expectAllRefused({design}, "no row \"taps\"");
}

TEST(NumberList, ARecursiveFilterNamesItsElement) {
  expectAllRefused({"b0,b1,b2,a0,a1,a2\n1,2,1,1,-1.5,0.75", "# b0 b1 b2 a0 a1 a2\n1 2 1 1 0 0",
                    "sos = [1 2 1 1 -1.5 0.75];", R"({"sos": [[1, 2, 1, 1, 0, 0]]})",
                    "Numerator:\n1\n2\nDenominator:\n1\n0.5", "restype,iir\nb,1.0,2.0\na,1.0,0.5"},
                   "cudasosfilter");
}

TEST(NumberList, AMillionTapsReadExactly) {
  const Signal taps = noise(1 << 20);
  std::string text;
  for (const double tap : taps) (text += formatNumber(tap)) += '\n';
  EXPECT_TRUE(load(text) == taps);
}

}  // namespace
}  // namespace cudadsp::test::numbers_test
