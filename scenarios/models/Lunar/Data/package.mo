within Lunar;
package Data "Storing and sending data"
end Data;
