// Written by scripts/math_coefficients.sollya. Coefficients go from the lowest power up.
#pragma once

#include <array>

namespace kw::codegen::cpu::coefficients {

/// exp x = 1 + x P(x), within 2^-23.
inline constexpr std::array exp_float{0x1.fffff6p-1, 0x1.fffdc4p-2, 0x1.555a7ap-3, 0x1.573acep-5,
                                      0x1.0fa386p-7};
/// exp x = 1 + x P(x), within 2^-57.
inline constexpr std::array exp_double{0x1p0,
                                       0x1.000000000000cp-1,
                                       0x1.555555555551bp-3,
                                       0x1.555555554fe59p-5,
                                       0x1.111111111fa15p-7,
                                       0x1.6c16c185ee646p-10,
                                       0x1.a01a01558745ap-13,
                                       0x1.a0199603d8278p-16,
                                       0x1.71dec61c4de33p-19,
                                       0x1.28b0b201d6be4p-22,
                                       0x1.ae14987870ea1p-26};
/// 2^x = 1 + x P(x), within 2^-23.
inline constexpr std::array exp2_float{0x1.62e42ap-1, 0x1.ebf9bap-3, 0x1.c6b69ap-5, 0x1.3ceaf8p-7,
                                       0x1.5bfd58p-10};
/// 2^x = 1 + x P(x), within 2^-57.
inline constexpr std::array exp2_double{0x1.62e42fefa39efp-1,  0x1.ebfbdff82c5a6p-3,  0x1.c6b08d704a12cp-5,
                                        0x1.3b2ab6fb9fda6p-7,  0x1.5d87fe789e96fp-10, 0x1.4309130f6cbdbp-13,
                                        0x1.ffcbfc6685f06p-17, 0x1.62bfc6596be12p-20, 0x1.b52522bc15f8fp-24,
                                        0x1.e61d43321746dp-28, 0x1.e973179a994acp-32};
/// 2^x = 1 + x P(x), within 2^-28.
inline constexpr std::array exp2_for_pow{0x1.62e430af2704cp-1, 0x1.ebfbdc3c2f83p-3,  0x1.c6aee88e9826dp-5,
                                         0x1.3b2d4cf25c7e4p-7, 0x1.5f3e52f1cca1p-10, 0x1.41fbbba9723fp-13};
/// expm1 x = x + x^2 P(x), within 2^-26.
inline constexpr std::array expm1_float{0x1.fffffep-2, 0x1.5554bp-3, 0x1.555716p-5, 0x1.12279ep-7,
                                        0x1.6b7376p-10};
/// expm1 x = x + x^2 P(x), within 2^-61.
inline constexpr std::array expm1_double{0x1p-1,
                                         0x1.5555555555559p-3,
                                         0x1.555555555554dp-5,
                                         0x1.111111110f655p-7,
                                         0x1.6c16c16c1aafep-10,
                                         0x1.a01a01b0036d9p-13,
                                         0x1.a01a018e0f1d8p-16,
                                         0x1.71ddf80f86bfep-19,
                                         0x1.27e51339881a6p-22,
                                         0x1.af5f2c464c9c2p-26,
                                         0x1.1f1a36b0a9e8ap-29};
/// log(1 + x) = x + x^2 P(x), within 2^-24.
inline constexpr std::array log_float{-0x1.fffffap-2, 0x1.5556f4p-2, -0x1.0004b4p-2, 0x1.98d2a8p-3,
                                      -0x1.5358e8p-3, 0x1.31825ep-3, -0x1.252096p-3, 0x1.6618dep-4};
/// 2 atanh x = 2x + x^3 P(x^2), within 2^-59.
inline constexpr std::array log_double{0x1.5555555555592p-1, 0x1.999999997ff2bp-2, 0x1.24924941e0829p-2,
                                       0x1.c71c5214811cdp-3, 0x1.74663d04574f6p-3, 0x1.39a1e2daf37a5p-3,
                                       0x1.2f041b8e6ae61p-3};
/// 2 atanh x = 2x + 2x^3 / 3 + x^5 P(x^2), within 2^-66.
inline constexpr std::array log_for_pow{0x1.9999999999b3p-2,  0x1.2492492457d62p-2, 0x1.c71c722d673p-3,
                                        0x1.745ce9e27fce6p-3, 0x1.3b1eec502348bp-3, 0x1.0f7fe08912a63p-3,
                                        0x1.0e431a3cc47f4p-3};
/// 2 atanh x / ln 2 = x P(x^2), within 2^-37.
inline constexpr std::array log2_for_pow{0x1.71547652bee11p1, 0x1.ec709d12a711ap-1, 0x1.27778008c1bb3p-1,
                                         0x1.a58d78ccb357ep-2, 0x1.5ce98af245069p-2};
/// sin x = x + x^3 P(x^2), within 2^-27.
inline constexpr std::array sin_float{-0x1.555542p-3, 0x1.1105fap-7, -0x1.98d742p-13};
/// sin x = x + x^3 P(x^2), within 2^-57.
inline constexpr std::array sin_double{-0x1.5555555555548p-3, 0x1.111111110f76p-7,    -0x1.a01a019bf2b7ap-13,
                                       0x1.71de355fa46d5p-19, -0x1.ae5e54ffce7d3p-26, 0x1.5d8e6226d3797p-33};
/// cos x = 1 + x^2 P(x^2), within 2^-24.
inline constexpr std::array cos_float{-0x1.ffffa2p-2, 0x1.553b6p-5, -0x1.63cb1p-10};
/// cos x = 1 + x^2 P(x^2), within 2^-63.
inline constexpr std::array cos_double{-0x1p-1,
                                       0x1.555555555554ap-5,
                                       -0x1.6c16c16c14e4ap-10,
                                       0x1.a01a019c68a04p-16,
                                       -0x1.27e4f7d904e9bp-22,
                                       0x1.1ee9cccf66c9ep-29,
                                       -0x1.8f9f702b9d577p-37};
/// asin x = x + x^3 P(x^2), within 2^-27.
inline constexpr std::array asin_float{0x1.5555c8p-3, 0x1.330206p-4, 0x1.747b72p-5, 0x1.8c415ap-6,
                                       0x1.5959aap-5};
/// asin x = x + x^3 P(x^2), within 2^-55.
inline constexpr std::array asin_double{0x1.555555555539p-3,  0x1.333333336e80fp-4,  0x1.6db6db427a4f8p-5,
                                        0x1.f1c72c38fb342p-6, 0x1.6e89f440197a8p-6,  0x1.1c6be1a68770cp-6,
                                        0x1.c6fdc1aaa597cp-7, 0x1.8ec2fca60060dp-7,  0x1.abcf5cd7f156ep-8,
                                        0x1.3ff4a9908c2fbp-6, -0x1.09d3283359a11p-6, 0x1.056d6c811e11dp-5};
/// atan x = x + x^3 P(x^2), within 2^-27.
inline constexpr std::array atan_float{-0x1.555512p-2, 0x1.997b1ep-3, -0x1.224ba2p-3, 0x1.a01416p-4,
                                       -0x1.a43b3p-5};
/// atan x = x + x^3 P(x^2), within 2^-57.
inline constexpr std::array atan_double{-0x1.5555555555516p-2, 0x1.9999999991142p-3,  -0x1.249249215de3bp-3,
                                        0x1.c71c7090e8ec7p-4,  -0x1.745cf4cb39789p-4, 0x1.3b113dc14f3cdp-4,
                                        -0x1.10f31f1dac3ebp-4, 0x1.dfe977c6dc21ep-5,  -0x1.a39864e5a4c39p-5,
                                        0x1.56f5c027c5b34p-5,  -0x1.c17fb6ad560d1p-6, 0x1.4b83dcb5d9702p-7};
/// erf x = x + x P(x^2) below 1, within 2^-24.
inline constexpr std::array erf_float{0x1.06eba2p-3,  -0x1.812674p-2, 0x1.ce0936p-4,
                                      -0x1.b5a302p-6, 0x1.4245bp-8,   -0x1.273ce8p-11};
/// erfc(1 + x) = 2^P(x) up to 3, within 2^-25.
inline constexpr std::array erfc_float{-0x1.558eaep1,  -0x1.e752bcp1, -0x1.376ddp0,
                                       -0x1.e4ddfap-5, 0x1.aab282p-7, -0x1.b314d8p-10};

// Constants as sums. A short part times a small integer is exact even without FMA.
inline constexpr std::array ln2_float{0x1.62e4p-1, 0x1.7f7d1cp-20};
inline constexpr std::array ln2_double{0x1.62e42fefa2p-1, 0x1.9ef35793c7673p-41};
inline constexpr std::array log10_2_float{0x1.344p-2, 0x1.3509f6p-18};
inline constexpr std::array log10_2_double{0x1.34413509f6p-2, 0x1.9fef311f12b35p-42};
inline constexpr std::array two_thirds{0x1.5555555555555p-1, 0x1.5555555555555p-55};
inline constexpr std::array half_pi_float{0x1.921fb4p0, 0x1.4442dp-24, 0x1.846988p-48};
inline constexpr std::array half_pi_double{0x1.921fb54442d18p0, 0x1.1a62633145c06p-54,
                                           0x1.c1cd129024e08p-107};
inline constexpr std::array half_pi_short_for_float{0x1.921fb544p0, 0x1.0b4611a626331p-34};
inline constexpr std::array half_pi_short_for_double{0x1.921fb544p0, 0x1.0b4611a6p-34, 0x1.3198a2ep-69,
                                                     0x1.b839a252049c1p-104};

}  // namespace kw::codegen::cpu::coefficients
