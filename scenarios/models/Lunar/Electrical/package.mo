within Lunar;
package Electrical "Parts on a DC bus. Each has one pin, and returns through the chassis"
end Electrical;
