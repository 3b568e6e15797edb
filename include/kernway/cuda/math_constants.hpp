// Stands for <math_constants.h>.
#pragma once

#include <limits>
#include <numbers>

#define CUDART_INF_F std::numeric_limits<float>::infinity()
#define CUDART_NAN_F std::numeric_limits<float>::quiet_NaN()
#define CUDART_MIN_DENORM_F std::numeric_limits<float>::denorm_min()
#define CUDART_ZERO_F 0.0F
#define CUDART_NEG_ZERO_F (-0.0F)
#define CUDART_ONE_F 1.0F
#define CUDART_THIRD_F (1.0F / 3)
#define CUDART_SQRT_TWO_F std::numbers::sqrt2_v<float>
#define CUDART_SQRT_HALF_F (std::numbers::sqrt2_v<float> / 2)
#define CUDART_PI_F std::numbers::pi_v<float>
#define CUDART_PIO2_F (std::numbers::pi_v<float> / 2)
#define CUDART_PIO4_F (std::numbers::pi_v<float> / 4)
#define CUDART_3PIO4_F float(std::numbers::pi * 0.75)
#define CUDART_2_OVER_PI_F (2 * std::numbers::inv_pi_v<float>)
#define CUDART_L2E_F std::numbers::log2e_v<float>
#define CUDART_LGE_F std::numbers::log10e_v<float>
#define CUDART_LN2_F std::numbers::ln2_v<float>
#define CUDART_LNT_F std::numbers::ln10_v<float>
#define CUDART_L2T_F 3.32192809488736234787F
#define CUDART_LG2_F 0.30102999566398119521F
#define CUDART_LNPI_F 1.14472988584940017414F
#define CUDART_TWO_TO_23_F 0x1p23F
#define CUDART_MAX_NORMAL_F (std::numeric_limits<float>::max)()
#define CUDART_NORM_HUGE_F CUDART_MAX_NORMAL_F
#define CUDART_SQRT_2_OVER_PI_F float(CUDART_SQRT_2OPI)
#define CUDART_TWO_TO_24_F 0x1p24F
#define CUDART_TWO_TO_31_F 0x1p31F
#define CUDART_TWO_TO_32_F 0x1p32F
#define CUDART_TWO_TO_126_F 0x1p126F
#define CUDART_TWO_TO_M126_F 0x1p-126F

#define CUDART_INF std::numeric_limits<double>::infinity()
#define CUDART_NAN std::numeric_limits<double>::quiet_NaN()
#define CUDART_MIN_DENORM std::numeric_limits<double>::denorm_min()
#define CUDART_ZERO 0.0
#define CUDART_NEG_ZERO (-0.0)
#define CUDART_ONE 1.0
#define CUDART_THIRD (1.0 / 3)
#define CUDART_SQRT_TWO std::numbers::sqrt2
#define CUDART_SQRT_HALF (std::numbers::sqrt2 / 2)
#define CUDART_PI std::numbers::pi
#define CUDART_PIO2 (std::numbers::pi / 2)
#define CUDART_PIO4 (std::numbers::pi / 4)
#define CUDART_3PIO4 (std::numbers::pi * 0.75)
#define CUDART_2_OVER_PI (2 * std::numbers::inv_pi)
#define CUDART_L2E std::numbers::log2e
#define CUDART_LGE std::numbers::log10e
#define CUDART_LN2 std::numbers::ln2
#define CUDART_LNT std::numbers::ln10
#define CUDART_L2T 3.32192809488736234787
#define CUDART_LG2 0.30102999566398119521
#define CUDART_LNPI 1.14472988584940017414
#define CUDART_TWO_TO_23 0x1p23
#define CUDART_TWOTHIRD (2.0 / 3)
#define CUDART_SQRT_2PI 2.50662827463100050242
#define CUDART_SQRT_PIO2 (CUDART_SQRT_2PI / 2)
#define CUDART_SQRT_2OPI 0.79788456080286535588
#define CUDART_TWO_TO_52 0x1p52
#define CUDART_TWO_TO_53 0x1p53
#define CUDART_TWO_TO_54 0x1p54
#define CUDART_TWO_TO_M54 0x1p-54
#define CUDART_TWO_TO_M1022 0x1p-1022
