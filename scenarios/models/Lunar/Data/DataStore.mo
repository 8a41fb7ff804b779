within Lunar.Data;
model DataStore "Holds data until it can be sent. What does not fit is lost"
  parameter Real capacity(unit = "bit", min = 0) = 8e9;
  parameter Real buffer_time(unit = "s", min = 0) = 0.1 "Each flow tapers over this long as the store empties or fills";
  input Real incoming(unit = "bit/s", min = 0);
  input Real downlink(unit = "bit/s", min = 0) = 0 "What the radio could take";
  output Real stored(unit = "bit", start = 0, fixed = true, nominal = 1e3);
  output Real sent(unit = "bit", start = 0, fixed = true, nominal = 1e3);
  output Real lost(unit = "bit", start = 0, fixed = true, nominal = 1e3);
protected
  Real sending(unit = "bit/s");
  Real kept(unit = "bit/s");
equation
  sending = min(downlink, incoming + stored / buffer_time);
  kept = min(incoming, sending + (capacity - stored) / buffer_time);
  der(stored) = kept - sending;
  der(sent) = sending;
  der(lost) = incoming - kept;
end DataStore;
