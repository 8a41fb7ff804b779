within Lunar;
package Control "Guidance and control laws"
end Control;
