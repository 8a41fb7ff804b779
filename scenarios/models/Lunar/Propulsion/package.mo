within Lunar;
package Propulsion "Engines and tanks"
end Propulsion;
