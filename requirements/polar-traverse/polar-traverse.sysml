package PolarTraverse {
    doc /* What is asked of a solar rover that drives along a polar ridge to a haven, and sits out a shadow there. */
    private import ISQ::*;
    private import SI::*;
    private import ScalarValues::*;

    part def PolarRover {
        attribute driven : LengthValue;
        attribute samples : Integer;
        attribute arrival : DurationValue;
        attribute lead : DurationValue;
        attribute slope : AngularMeasureValue;
        attribute contact : Real;
        attribute sent : StorageCapacityValue;
        attribute stored : StorageCapacityValue;
        attribute charge : Real;
    }

    requirement <'PT-1'> distance {
        doc /* The rover shall drive 4 km in its first ten days. */
        attribute subsystem = "Mobility";
        subject rover : PolarRover;
        require constraint { rover.driven >= 4000 [m] }
    }
    requirement <'PT-2'> samples {
        doc /* The rover shall drill three samples. */
        attribute subsystem = "Payload";
        subject rover : PolarRover;
        require constraint { rover.samples >= 3 }
    }
    requirement <'PT-3'> havenInTime {
        doc /* The rover shall reach the haven within ten days. */
        attribute subsystem = "Mobility";
        subject rover : PolarRover;
        require constraint { rover.arrival <= 240 [h] }
    }
    requirement <'PT-4'> havenBeforeShadow {
        doc /* The rover shall have a day of sunlight at the haven, to fill its battery before the shadow. */
        attribute subsystem = "Mobility";
        subject rover : PolarRover;
        require constraint { rover.lead >= 24 [h] }
    }
    requirement <'PT-5'> gentleGround {
        doc /* The rover shall keep to slopes of 15 degrees or less. */
        attribute subsystem = "Mobility";
        subject rover : PolarRover;
        require constraint { rover.slope <= 15 ['°'] }
    }
    requirement <'PT-6'> earthContact {
        doc /* The rover shall have a link to the Earth for four fifths of its way to the haven. */
        attribute subsystem = "Communications";
        subject rover : PolarRover;
        require constraint { rover.contact >= 0.8 }
    }
    requirement <'PT-7'> dataReturn {
        doc /* The rover shall send 15 Gbit to the Earth. */
        attribute subsystem = "Communications";
        subject rover : PolarRover;
        require constraint { rover.sent >= 15e9 [bit] }
    }
    requirement <'PT-8'> roomInStore {
        doc /* The store shall keep a quarter of its 8 Gbit free. */
        attribute subsystem = "Communications";
        subject rover : PolarRover;
        require constraint { rover.stored <= 6e9 [bit] }
    }
    requirement <'PT-9'> reserve {
        doc /* The battery shall keep 30% of its charge. */
        attribute subsystem = "Power";
        subject rover : PolarRover;
        require constraint { rover.charge >= 0.3 }
    }

    part prospector : PolarRover;
    satisfy distance by prospector;
    satisfy samples by prospector;
    satisfy havenInTime by prospector;
    satisfy havenBeforeShadow by prospector;
    satisfy gentleGround by prospector;
    satisfy earthContact by prospector;
    satisfy dataReturn by prospector;
    satisfy roomInStore by prospector;
    satisfy reserve by prospector;

    verification def Traverse {
        subject rover : PolarRover;
        objective {
            verify distance;
            verify samples;
            verify havenInTime;
            verify havenBeforeShadow;
            verify gentleGround;
            verify earthContact;
            verify dataReturn;
            verify roomInStore;
            verify reserve;
        }
    }
}
