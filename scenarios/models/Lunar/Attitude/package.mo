within Lunar;
package Attitude "Pointing laws and reaction wheels. Wire a law to one probe on the body, whose axes they use"
end Attitude;
