// Generated from the tables in src/model by `make header`; do not edit.

/// What a component is, and the fields that it needs. Any source may also have PA, DRA, DDEC, BLUR_SIGMA, and
/// SPECTRAL_INDEX with REFERENCE_FREQUENCY. Profiles, closed forms and galaxies may have INC; profiles and rings MODE,
/// MODE_ANGLE and ASPECT; and profiles OPTICALLY_THIN.
#[repr(C)]
pub enum cittert_kind {
    /// An image, which also needs a shape. PIXELS, PIXEL_SIZE.
    CITTERT_KIND_IMAGE = 1,
    /// One image for each frequency, which also needs a shape. PIXELS, PIXEL_SIZE, FREQUENCY.
    CITTERT_KIND_CUBE = 2,
    /// An axisymmetric disc, linear between its radii and zero outside them. RADIUS, INTENSITY.
    CITTERT_KIND_PROFILE = 3,
    /// An unresolved source. FLUX.
    CITTERT_KIND_POINT = 4,
    /// A Gaussian, circular in its own plane. FLUX, SIGMA.
    CITTERT_KIND_GAUSSIAN = 5,
    /// A uniformly bright disk. FLUX, RADIUS.
    CITTERT_KIND_DISK = 6,
    /// A thin ring, blurred by a Gaussian in its own plane. FLUX, RADIUS, SIGMA.
    CITTERT_KIND_RING = 7,
    /// Unresolved sources at any positions. EAST, NORTH, FLUX.
    CITTERT_KIND_POINTS = 8,
    /// A uniform sphere that is optically thin. FLUX, RADIUS.
    CITTERT_KIND_SPHERE = 9,
    /// The GAIN, DRA, DDEC and WEIGHT_SCALE of each dataset, which act on the sum of the other components.
    CITTERT_KIND_CALIBRATION = 10,
    /// A galaxy whose brightness falls as exp(-b r^(1/index)), never truncated. FLUX, RADIUS, INDEX.
    CITTERT_KIND_SERSIC = 11,
    /// A galaxy whose visibility is (1 + (2 pi q r0)^2)^-(1 + nu), with r0 from its half-light radius. FLUX, RADIUS, NU.
    CITTERT_KIND_SPERGEL = 12,
    /// A flat, optically thin disc that rotates, in one spectral line. RADIUS, INTENSITY, VELOCITY, SIGMA, REST_FREQUENCY.
    CITTERT_KIND_ROTATING_DISK = 13,
    /// A rotating disc with two raised surfaces that absorb, in one spectral line. RADIUS, INTENSITY, BACK_INTENSITY, TAU, HEIGHT, VELOCITY, SIGMA, REST_FREQUENCY.
    CITTERT_KIND_FLARED_DISK = 14,
}

/// A parameter of a component.
#[repr(C)]
pub enum cittert_field {
    /// The pixels of an image or cube, in Jy/pixel, row after row and plane after plane.
    CITTERT_PIXELS = 1,
    /// The side of a pixel, in radians.
    CITTERT_PIXEL_SIZE = 2,
    /// The frequency of each plane of a cube, in Hz.
    CITTERT_FREQUENCY = 3,
    /// The increasing radii of a profile or disc, the radius of a closed form, or a galaxy's half-light radius, in radians.
    CITTERT_RADIUS = 4,
    /// The brightness of a profile or disc at each radius, in Jy/sr; of a thin rotating disc, in Jy/sr times m/s.
    CITTERT_INTENSITY = 5,
    /// The observed flux of a closed form, or of each scattered point, in Jy.
    CITTERT_FLUX = 6,
    /// The standard deviation of a Gaussian or of a ring's blur, in radians; or of a disc's line at each radius, in m/s.
    CITTERT_SIGMA = 7,
    /// The offset of each scattered point to the east, before rotation, in radians.
    CITTERT_EAST = 8,
    /// The offset of each scattered point to the north, before rotation, in radians.
    CITTERT_NORTH = 9,
    /// The inclination, in radians; 0 is face-on.
    CITTERT_INC = 10,
    /// The position angle, in radians east of north.
    CITTERT_PA = 11,
    /// The offset of the centre to the east, in radians.
    CITTERT_DRA = 12,
    /// The offset of the centre to the north, in radians.
    CITTERT_DDEC = 13,
    /// Scales the flux by (frequency / reference frequency) to this power.
    CITTERT_SPECTRAL_INDEX = 14,
    /// The frequency at which the spectral index leaves the flux as given, in Hz.
    CITTERT_REFERENCE_FREQUENCY = 15,
    /// A calibration's factor on the model, for each dataset.
    CITTERT_GAIN = 32,
    /// A calibration's factor on the weights, for each dataset.
    CITTERT_WEIGHT_SCALE = 33,
    /// The index of a Sérsic galaxy, from 0.4 to 6.
    CITTERT_INDEX = 34,
    /// The index of a Spergel galaxy, from -0.85 to 4.
    CITTERT_NU = 35,
    /// Multiplies a profile's or ring's brightness by cos mode (azimuth - mode angle). A whole number from 0 to 8.
    CITTERT_MODE = 36,
    /// The azimuth of a mode's peak in the disc's plane, in radians from its own north towards its own east.
    CITTERT_MODE_ANGLE = 37,
    /// The standard deviation of a profile's or ring's Gaussian height, over the radius. From 0 to 1.
    CITTERT_ASPECT = 38,
    /// 1 keeps a profile's flux from scaling with its inclination, and 0 does not.
    CITTERT_OPTICALLY_THIN = 39,
    /// The standard deviation of a round Gaussian on the sky that a source is convolved with, in radians.
    CITTERT_BLUR_SIGMA = 40,
    /// A disc's speed of rotation at each radius, in m/s.
    CITTERT_VELOCITY = 41,
    /// The brightness of a flared disc's back surface where it is opaque, at each radius, in Jy/sr.
    CITTERT_BACK_INTENSITY = 42,
    /// The optical depth of each surface of a flared disc at the line's centre, at each radius.
    CITTERT_TAU = 43,
    /// The height of a flared disc's surfaces at each radius, in radians.
    CITTERT_HEIGHT = 44,
    /// The frequency of a disc's line at rest, in Hz.
    CITTERT_REST_FREQUENCY = 45,
    /// A disc's velocity away from us in the radio convention, in m/s.
    CITTERT_SYSTEMIC_VELOCITY = 46,
    /// The factor by which a disc's pixels are made finer, from 1 to 64.
    CITTERT_OVERSAMPLING = 47,
}
