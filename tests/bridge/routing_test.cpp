#include "support.hpp"

TEST(Routing, AChainIsNamed) { EXPECT_EQ(chain_of({"cpu"}).fallback_chain.size(), 1); }
