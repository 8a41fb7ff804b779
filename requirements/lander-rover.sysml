package LanderRover {
    private import ISQ::*;
    private import SI::*;
    private import ScalarValues::*;

    part def Lander {
        attribute touchdownSpeed : SpeedValue;
        attribute siteError : LengthValue;
        attribute tilt : AngularMeasureValue;
        attribute propellant : MassValue;
        attribute leftStroke : LengthValue;
        attribute rightStroke : LengthValue;
        attribute burnOnGround : DurationValue;
    }

    part def Rover {
        attribute pointsSurveyed : Integer;
        attribute charge : Real;
        attribute frontWinding : ThermodynamicTemperatureValue;
        attribute rearWinding : ThermodynamicTemperatureValue;
        attribute safingTime : DurationValue;
        attribute speedWhileSafe : SpeedValue;
    }

    part def Mission {
        part lander : Lander;
        part rover : Rover;
    }

    requirement <'L-1'> softLanding {
        doc /* The lander shall touch down at no more than 1.5 m/s. */
        subject mission : Mission;
        require constraint { mission.lander.touchdownSpeed <= 1.5 [m/s] }
    }
    requirement <'L-2'> accuracy {
        doc /* The lander shall touch down within 2 m of the site. */
        subject mission : Mission;
        require constraint { mission.lander.siteError <= 2 [m] }
    }
    requirement <'L-3'> upright {
        doc /* The lander shall stay within 15 degrees of upright, in flight and on the ground. */
        subject mission : Mission;
        require constraint { mission.lander.tilt <= 15 ['°'] }
    }
    requirement <'L-4'> fuelReserve {
        doc /* The lander shall keep 40 kg of propellant, enough to hover for two minutes. */
        subject mission : Mission;
        require constraint { mission.lander.propellant >= 40 [kg] }
    }
    requirement <'L-5'> legStroke {
        doc /* Neither leg shall use more than 200 mm of its 300 mm stroke. */
        subject mission : Mission;
        require constraint { max(mission.lander.leftStroke, mission.lander.rightStroke) <= 200 [mm] }
    }
    requirement <'L-6'> engineCutoff {
        doc /* The engine shall be commanded off within 0.1 s of touchdown. */
        subject mission : Mission;
        require constraint { mission.lander.burnOnGround <= 0.1 [s] }
    }

    requirement <'R-1'> traverse {
        doc /* The rover shall survey all three points of its route. */
        subject mission : Mission;
        require constraint { mission.rover.pointsSurveyed >= 3 }
    }
    requirement <'R-2'> batteryReserve {
        doc /* The battery shall keep a quarter of its charge. */
        subject mission : Mission;
        require constraint { mission.rover.charge >= 0.25 }
    }
    requirement <'R-3'> motorHeat {
        doc /* No motor winding shall be hotter than 343 K. */
        subject mission : Mission;
        require constraint { max(mission.rover.frontWinding, mission.rover.rearWinding) <= 343 [K] }
    }
    requirement <'R-4'> safeState {
        doc /* On low charge or a steep slope, the rover shall stop within 3 s and stay stopped. */
        subject mission : Mission;
        require constraint { mission.rover.safingTime <= 3 [s] }
        require constraint { mission.rover.speedWhileSafe <= 0.05 [m/s] }
    }
    requirement <'R-5'> dustCover {
        doc /* The rover shall keep the landing's dust off its optics. */
        subject mission : Mission;
    }

    part flight : Mission;
    satisfy softLanding by flight;
    satisfy accuracy by flight;
    satisfy upright by flight;
    satisfy fuelReserve by flight;
    satisfy legStroke by flight;
    satisfy engineCutoff by flight;
    satisfy traverse by flight;
    satisfy batteryReserve by flight;
    satisfy motorHeat by flight;
    satisfy safeState by flight;
    satisfy dustCover by flight;

    verification def Landing {
        subject mission : Mission;
        objective {
            verify softLanding;
            verify accuracy;
            verify upright;
            verify fuelReserve;
            verify legStroke;
            verify engineCutoff;
        }
    }
    verification def Traverse {
        subject mission : Mission;
        objective {
            verify traverse;
            verify batteryReserve;
            verify motorHeat;
        }
    }
    verification def WeakBattery {
        subject mission : Mission;
        objective { verify safeState; }
    }
    verification def SteepRoute {
        subject mission : Mission;
        objective { verify safeState; }
    }
}
