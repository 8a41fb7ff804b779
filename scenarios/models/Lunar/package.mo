package Lunar "Small models of lander and rover parts"
end Lunar;
