package LanderNight {
    doc /* What is asked of a lander whose rover must then last the night. */
    private import ISQ::*;
    private import SI::*;
    private import Common::*;

    part def Mission :> LanderWithRover {
        part :>> rover {
            attribute chassisTemperature : ThermodynamicTemperatureValue;
            attribute wakingTime : DurationValue;
        }
    }

    requirement <'LN-1'> softLanding : SoftLanding;
    requirement <'LN-2'> upright : Upright;
    requirement <'LN-3'> batteryReserve : BatteryReserve;
    requirement <'LN-4'> chassisRange {
        doc /* The chassis shall stay from 273 K to 313 K. */
        subject mission : Mission;
        require constraint { mission.rover.chassisTemperature >= 273 [K] }
        require constraint { mission.rover.chassisTemperature <= 313 [K] }
    }
    requirement <'LN-5'> wakeUp {
        doc /* The rover shall wake within 24 hours of sunrise. */
        subject mission : Mission;
        require constraint { mission.rover.wakingTime <= 24 [h] }
    }

    part flight : Mission;
    satisfy softLanding by flight;
    satisfy upright by flight;
    satisfy batteryReserve by flight;
    satisfy chassisRange by flight;
    satisfy wakeUp by flight;

    verification def LandingAndNight {
        subject mission : Mission;
        objective {
            verify softLanding;
            verify upright;
            verify batteryReserve;
            verify chassisRange;
            verify wakeUp;
        }
    }
}
