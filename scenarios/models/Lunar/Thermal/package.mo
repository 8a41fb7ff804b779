within Lunar;
package Thermal "Lumped heat flow"
end Thermal;
