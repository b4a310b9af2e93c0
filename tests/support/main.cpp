#define BOOST_TEST_MODULE lamina
#include <boost/test/unit_test.hpp>
