package DescentFromOrbit {
    doc /* A powered descent from 15 km to the ground. */
    private import ISQ::*;
    private import SI::*;
    private import ScalarValues::*;

    part def Lander {
        attribute sinkRate : SpeedValue;
        attribute drift : SpeedValue;
        attribute siteError : LengthValue;
        attribute tilt : AngularMeasureValue;
        attribute propellant : MassValue;
        attribute throttle : Real;
        attribute clearance : LengthValue;
        attribute heardByRelay : Boolean;
    }

    requirement <'DO-1'> softLanding {
        doc /* The lander shall touch down with a sink rate of at most 1.5 m/s. */
        subject lander : Lander;
        require constraint { lander.sinkRate <= 1.5 [m/s] }
    }
    requirement <'DO-2'> noSkid {
        doc /* The lander shall touch down with a level speed of at most 0.5 m/s. */
        subject lander : Lander;
        require constraint { lander.drift <= 0.5 [m/s] }
    }
    requirement <'DO-3'> accuracy {
        doc /* The lander shall touch down within 5 m of the site. */
        subject lander : Lander;
        require constraint { lander.siteError <= 5 [m] }
    }
    requirement <'DO-4'> upright {
        doc /* From touchdown on, the lander shall stay within 10 degrees of upright. */
        subject lander : Lander;
        require constraint { lander.tilt <= 10 ['°'] }
    }
    requirement <'DO-5'> propellantReserve {
        doc /* The lander shall keep 30 kg of propellant, enough to hover for two minutes. */
        subject lander : Lander;
        require constraint { lander.propellant >= 30 [kg] }
    }
    requirement <'DO-6'> thrustMargin {
        doc /* The engine shall stay at or below 95% of full thrust. */
        subject lander : Lander;
        require constraint { lander.throttle <= 0.95 }
    }
    requirement <'DO-7'> terrainClearance {
        doc /* Until the high gate, the lander shall stay at least 1000 m above the ground. */
        subject lander : Lander;
        require constraint { lander.clearance >= 1000 [m] }
    }
    requirement <'DO-8'> relayContact {
        doc /* From ignition on, the lander shall be in contact with the relay. */
        subject lander : Lander;
        require constraint { lander.heardByRelay }
    }

    part flight : Lander;
    satisfy softLanding by flight;
    satisfy noSkid by flight;
    satisfy accuracy by flight;
    satisfy upright by flight;
    satisfy propellantReserve by flight;
    satisfy thrustMargin by flight;
    satisfy terrainClearance by flight;
    satisfy relayContact by flight;

    verification def Descent {
        subject lander : Lander;
        objective {
            verify softLanding;
            verify noSkid;
            verify accuracy;
            verify upright;
            verify propellantReserve;
            verify thrustMargin;
            verify terrainClearance;
            verify relayContact;
        }
    }
}
