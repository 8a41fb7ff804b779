// The fingerprints in signoffs.yaml were written by the first release, so leave this file as it is.
package Signed {
    private import ISQ::*;
    private import SI::*;
    private import ScalarValues::*;
    enum def Finish { enum white; enum bare; }
    part def Rover {
        attribute mass : MassValue default 5 [kg];
        attribute fill : Real;
        attribute tilt : AngularMeasureValue;
        attribute box : ThermodynamicTemperatureValue;
        attribute finish : Finish = Finish::white;
    }
    requirement def Light {
        subject rover : Rover;
        attribute cap : MassValue default 10 [kg];
        require constraint { rover.mass <= cap }
    }
    requirement <A> prose { doc /* It shall be white. */ }
    requirement <B> light : Light { :>> cap = 8 [kg]; }
    requirement <C> full { subject rover : Rover; require constraint { 1 - rover.fill <= 10 ['%'] } }
    requirement <D> level {
        subject rover : Rover;
        assume constraint { rover.finish == Finish::white }
        require constraint { rover.tilt <= 15 ['°'] and rover.box >= -20 ['°C_abs'] }
    }
    requirement <E> whole { require prose; require light; }
    requirement <F> odd { require constraint { (1, 2)->forAll { in i; i > 0 } } }
}
